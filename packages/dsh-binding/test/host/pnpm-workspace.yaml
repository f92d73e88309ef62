nodeLinker: hoisted
strictDepBuilds: false
# This DSH does not boot with the later releases that its ranges admit.
overrides:
  "@deepseek-ai/cordis": 4.0.1
  "@deepseek-ai/cordis-plugin-group": 1.0.1
  "@deepseek-ai/cordis-plugin-hmr": 1.0.16
  "@deepseek-ai/cordis-plugin-include": 1.0.6
  "@deepseek-ai/cordis-plugin-loader": 1.0.2
  "@deepseek-ai/cordis-plugin-timer": 1.1.3
  # This later package runs inside this DSH, though it asks for later peers.
  "@deepseek-ai/dsh-workspace-changes>@deepseek-ai/cordis": "-"
  "@deepseek-ai/dsh-workspace-changes>@deepseek-ai/dsh-agent": "-"
  "@deepseek-ai/dsh-workspace-changes>@deepseek-ai/dsh-session": "-"
  "@deepseek-ai/dsh-workspace-changes>@deepseek-ai/dsh-subprocess": "-"
  "@deepseek-ai/dsh-workspace-changes>@deepseek-ai/dsh-tools": "-"
