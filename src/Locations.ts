export { type Folders, Locations, ownPackage } from "@eval-guard/base/Locations"
