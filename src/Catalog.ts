export { Catalog, layer, type Listing, type Service, UnknownTask } from "@eval-guard/tasks/Catalog"
