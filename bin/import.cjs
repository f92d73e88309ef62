// Lends `import()` to the bundled command, for loading plugins.
module.exports = (/** @type {string} */ url) => import(url)
