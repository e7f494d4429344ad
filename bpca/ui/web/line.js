// The page's one connection to the class's room. It outlives components, and mends itself.
// `bpca/ui/live.py` is at the other end.

const SILENCE_MS = 12_000; // the server speaks every five seconds
const RECEIPT_MS = 3000;
const RETRY_MS = 1000;
const TICK_MS = 250;

class Line {
  view = null;
  unsent = null; // a vote that the server has not counted yet
  listener = () => {};

  constructor() {
    this.connect();
    setInterval(() => {
      if (Date.now() > this.deadline) this.connect();
      this.listener();
    }, TICK_MS);
    // A phone that has slept may hold a socket that looks open, and is not.
    document.addEventListener("visibilitychange", () => document.hidden || this.connect());
    addEventListener("online", () => this.connect());
  }

  connect() {
    this.socket?.close();
    const socket = (this.socket = new WebSocket(`${location.origin.replace("http", "ws")}/live/line`));
    this.isOpen = false;
    this.deadline = Date.now() + SILENCE_MS;
    socket.onopen = () => this.unsent && socket.send(JSON.stringify(this.unsent));
    socket.onmessage = ({ data }) => {
      Object.assign(this, { view: JSON.parse(data), isOpen: true, isLost: false });
      const { poll, mine, revealed } = this.view;
      if (poll !== this.unsent?.poll || mine === this.unsent?.choice || revealed) this.unsent = null;
      this.deadline = Date.now() + SILENCE_MS;
      this.listener();
    };
    socket.onclose = () => {
      if (socket === this.socket) Object.assign(this, { isOpen: false, isLost: true, deadline: Date.now() + RETRY_MS });
    };
  }

  vote(poll, choice) {
    this.unsent = { poll, choice };
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(this.unsent));
    this.deadline = Math.min(this.deadline, Date.now() + RECEIPT_MS);
    this.listener();
  }
}

const line = (globalThis.bpcaLine ??= new Line());
