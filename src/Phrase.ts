export { catalog, type Field, inEnglish, ofError, Phrase, templates, Text } from "@eval-guard/base/Phrase"
