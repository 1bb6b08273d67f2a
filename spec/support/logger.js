/** Creates a logger that records each message in `lines`. */
exports.memoryLogger = () => {
  const lines = [];
  const record = (line) => lines.push(line);
  return {
    lines,
    text: () => lines.join('\n'),
    debug: record,
    info: record,
    warn: record,
    error: record,
  };
};
