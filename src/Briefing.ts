export { make, opening, remaining } from "@eval-guard/core/Briefing"
