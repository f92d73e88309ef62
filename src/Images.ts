export { type Image, ImageError } from "@eval-guard/images/Image"
export {
  build,
  type Failure,
  list,
  type Listed,
  load,
  type Needs,
  pull,
  type Recipe,
  remove,
} from "@eval-guard/images/Images"
