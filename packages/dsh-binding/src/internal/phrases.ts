import { catalog } from "eval-guard/Phrase"

export const say = catalog("dsh", {
  // The guard's test of DSH.
  doesNotHold:
    "In this DSH the guard does not hold for: {ways}. Remove other plugins that change these, or use DSH 0.1.0-rc.8.",
  testHangs: "The guard's test of DSH did not end.",
  commands: "commands",
  terminals: "terminals",
  readingText: "reading text",
  streamingText: "streaming text",
  readingBytes: "reading bytes",
  lookingAtFiles: "looking at files",
  listingFolders: "listing folders",
  writing: "writing",
  toolCalls: "tool calls",
  noWorkspace: "DSH names no workspace for this conversation.",

  // Requests of the page.
  folder: "a folder that starts with / or ~/",
  localhostOnly: "eval-guard's page works on localhost only. Use an SSH tunnel.",
  otherSite: "The request comes from another site.",
  badBody: "The body is not usable JSON ({reason}).",
})
