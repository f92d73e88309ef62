const ending = (path: string, parts: number): string => path.split("/").slice(-parts).join("/")

/** Shortens a path to the fewest last parts that distinguish it from all the others. */
export const shortName = (path: string, all: ReadonlyArray<string>): string => {
  const others = all.filter((other) => other !== path)
  const names = path.split("/").map((_, index) => ending(path, index + 1))
  return names.find((name, index) => others.every((other) => ending(other, index + 1) !== name)) ?? path
}

/** Makes the entries of a menu of folders. A folder keeps its DSH title if no other has the same. */
export const folderOptions = (
  folders: ReadonlyArray<{ readonly path: string; readonly title?: string }>,
): ReadonlyArray<readonly [path: string, text: string]> => {
  const paths = [...new Set(folders.map(({ path }) => path))]
  const titles = paths.map((path) => folders.find((folder) => folder.path === path)?.title ?? ending(path, 1))
  return paths.map((path, index) => {
    const title = titles[index] ?? path
    return [path, titles.indexOf(title) === titles.lastIndexOf(title) ? title : shortName(path, paths)]
  })
}
