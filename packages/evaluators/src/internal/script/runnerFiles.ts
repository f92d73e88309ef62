/** Files that decide what a test command runs, or that an interpreter loads unasked. */
const RUNNER_FILES = [
  /(^|\/)node_modules\/(\.bin|vitest|@vitest|jest[^/]*|@jest|mocha|chai|expect|ava|tap)\//,
  /(^|\/)(package\.json|\.npmrc|\.mocharc[^/]*|(vite|vitest|jest|babel)\.(config|setup|workspace)\.\w+)$/,
  /(^|\/)(conftest|sitecustomize|usercustomize|pytest|unittest|noxfile)(\.pyc?$|\/)|\.pth$/,
  /(^|\/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)$/,
  /(^|\/)(Cargo\.toml|build\.rs|\.cargo\/config(\.toml)?|go\.(mod|work)|main_test\.go)$/,
  /(^|\/)((GNUm|M|m)akefile|CMakeLists\.txt|meson\.build|Rakefile|\.rspec|spec_helper\.rb|phpunit\.xml(\.dist)?)$/,
  /(^|\/)(pom\.xml|mvnw|gradlew|(build|settings)\.gradle(\.kts)?)$/,
]

export const isRunnerFile = (path: string): boolean => RUNNER_FILES.some((pattern) => pattern.test(path))
