import * as Schema from "effect/Schema"

/** The plugin's row in DSH's configuration. */
export const PluginConfig = Schema.Union(
  /** `eval-guard dsh install` writes this form. */
  Schema.Struct({
    /** The settings profile that the plugin uses, as in `eval-guard config --profile`. */
    settingsProfile: Schema.String,
    /** Folders to hide: the package that the plugin was packed from holds the same hidden tests. */
    hidden: Schema.Array(Schema.String),
  }),
  /** `run --agent dsh` writes this form. The run then supplies the settings and the deadline. */
  Schema.Struct({
    /** The folder of DSH's profile, from which DSH's own modules can be found. */
    profileFolder: Schema.String,
  }),
)
export type PluginConfig = typeof PluginConfig.Type
