export {
  Guard,
  layer,
  layerParts,
  layerWithoutParts,
  type OpenError,
  type Parts,
  type Service,
  type SessionOptions,
} from "@eval-guard/core/Guard"
