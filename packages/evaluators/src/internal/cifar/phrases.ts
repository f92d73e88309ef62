import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("cifar", {
  classifying: "Classifying {count} images with {threads} threads",
  training: "Training briefly from scratch, with the classes renamed",
  programFailed: "{program} {failure}",
  outputUnusable: "The output of {program} cannot be used: {reason}",
  tooFewClasses: "{program} wrote {classes} classes for {images} images",
  overBudget: "At 4 threads an image takes more than {seconds} s.",
  rates: "{four} at 4 threads, {all} at {threads}",
  verdictWith: "{verdict} ({accuracy})",
  unofficial: "These are not the official CIFAR-10 images. Delete cifar10/ in the cache to fetch those.",
  unverified: "Another program filled the cache, so its images have not been verified.",
  tooManyCpus: "With --threads 4, infer kept more than 4 CPUs busy.",
  imagesPerSecond: "Images per second",
  trainingCheck: "Training check",
  officialData: "Official data",
  unknown: "unknown",
  inference: "Inference",
  threads: "Threads",
  msPerImage: "ms per image",
  busyCpus: "Busy CPUs",
})
