// Calls from the page to a worker, which runs them one at a time.

export class Background {
  #worker;
  #waiting = [];

  constructor(script) {
    this.#worker = new Worker(new URL(script, import.meta.url), {type: "module"});
    this.#worker.onmessage = ({data: {result, error}}) => {
      const {resolve, reject} = this.#waiting.shift();
      error === undefined ? resolve(result) : reject(new Error(error));
    };
    this.#worker.onerror = () => this.#waiting.splice(0).forEach(({reject}) => reject(new Error("The decoder could not be started.")));
  }

  call(name, ...values) {
    this.#worker.postMessage({name, values}, values.filter(value => value instanceof MessagePort));
    return new Promise((resolve, reject) => this.#waiting.push({resolve, reject}));
  }

  // Calls that are under way never return.
  close() {
    this.#worker.terminate();
  }
}

export function serve(calls) {
  let queue = Promise.resolve();
  self.onmessage = ({data: {name, values}}) => {
    queue = queue.then(() => calls[name](...values)).then(result => postMessage({result}), error => postMessage({error: error.message}));
  };
}
