// Prints Jest's configuration. Babel's preset lies beside the Jest that is named, or among the system's packages.
const preset = require.resolve("@babel/preset-env", { paths: [process.argv[2]] })
const babel = { configFile: false, babelrc: false, presets: [[preset, { targets: { node: "current" } }]] }
console.log(JSON.stringify({ rootDir: process.cwd(), transform: { "\\.js$": ["babel-jest", babel] } }))
