export { Catalog, layer, orDefault, type Listing, type Service, UnknownTask } from "@eval-guard/tasks/Catalog"
