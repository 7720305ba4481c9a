// Every call on this component is poison: it fails on each attempt.
export default class Archive {
  store() {
    throw new Error("the archive is not answering");
  }
}
