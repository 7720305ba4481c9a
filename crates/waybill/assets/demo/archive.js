// Every call on this component is poison: it fails on each attempt.
export default class Archive {
  store(account) {
    throw new Error("the archive is not answering");
  }
}
