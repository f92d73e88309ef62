export {
  Guard,
  layer,
  orDefault,
  layerParts,
  layerWithoutParts,
  type OpenError,
  type Parts,
  type Service,
  type SessionOptions,
} from "@eval-guard/core/Guard"
