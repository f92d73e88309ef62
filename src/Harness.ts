export {
  type Handout,
  type Harness,
  type Launch,
  type ModelCall,
  NOT_THE_AGENTS_FAULT,
  type ProviderWatch,
  shell,
  watchedFetch,
  watchProvider,
} from "@eval-guard/runs/Harness"
