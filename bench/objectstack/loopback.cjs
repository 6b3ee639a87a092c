// ObjectStack has no setting for the address it binds, so this keeps it off the network.
const { Server } = require("node:net");
const bindAnywhere = Server.prototype.listen;
Server.prototype.listen = function (where, ...rest) {
  // Sixteen publishes keep it busy for longer than Node's 5 s, after which it would drop the waiting connections.
  this.keepAliveTimeout = 0;
  const port = Number(typeof where === "object" ? where.port : where);
  const ready = rest.filter((argument) => typeof argument === "function");
  return bindAnywhere.call(this, { port, host: "127.0.0.1" }, ...ready);
};
