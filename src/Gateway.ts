export {
  type Entrance,
  Gateway,
  GatewayError,
  layer,
  type Open,
  orDefault,
  type Outcome,
  type Recording,
  type Request,
  type Service,
} from "@eval-guard/gateway/Gateway"
