// On the audio thread: passes the microphone to the room's worker, and mixes the talkers that come back.

const PIECE = 512, MARGIN_SECONDS = 0.04, MOST_PIECES = 5;

registerProcessor("room", class extends AudioWorkletProcessor {
  #queues = new Map(); // of pieces, for each talker who is sounding
  #heard = new Float32Array(PIECE);
  #filled = 0;
  #worker;
  #open = false;

  constructor() {
    super();
    this.port.onmessage = ({data: {worker, open = false}}) => {
      this.#open = open;
      if (worker) this.#worker = Object.assign(worker, {onmessage: ({data}) => this.#take(data)});
    };
  }

  #take({source, samples}) {
    if (!this.#queues.has(source)) this.#queues.set(source, [new Float32Array(MARGIN_SECONDS * sampleRate)]);
    const queue = this.#queues.get(source);
    if (queue.push(samples) > MOST_PIECES) queue.shift();
  }

  process([[input]], [[output]]) {
    if (input && this.#open) this.#heard.set(input, this.#filled);
    if ((this.#filled += output.length) >= PIECE) {
      this.#worker?.postMessage(this.#heard);
      this.#heard.fill(this.#filled = 0);
    }
    for (const [source, queue] of this.#queues) {
      for (let at = 0; at < output.length && queue.length;) {
        const part = queue[0].subarray(0, output.length - at);
        part.forEach(sample => { output[at++] += sample; });
        if (!(queue[0] = queue[0].subarray(part.length)).length) queue.shift();
      }
      if (!queue.length) this.#queues.delete(source);
    }
    return true;
  }
});
