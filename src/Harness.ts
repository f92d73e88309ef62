export {
  type Handout,
  type Harness,
  type Launch,
  NOT_THE_AGENTS_FAULT,
  shell,
} from "@eval-guard/runs/Harness"
