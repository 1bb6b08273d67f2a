const sortNumbers = (values) => Float64Array.from(values).sort();

const getPercentile = (values, fraction) =>
  sortNumbers(values)[Math.ceil(fraction * values.length) - 1];

function getMedian(values) {
  const [sortedValues, middle] = [sortNumbers(values), (values.length - 1) / 2];
  return (sortedValues[Math.floor(middle)] + sortedValues[Math.ceil(middle)]) / 2;
}

/** Half the interquartile range, as a percentage of the median. */
const getSpread = (values) =>
  (50 * (getPercentile(values, 0.75) - getPercentile(values, 0.25))) / getMedian(values);

/** The median of `combine` over the values of each round, which cancels drift between rounds. */
const getPairedMedian = (series, combine) =>
  getMedian(series[0].map((_, round) => combine(...series.map((values) => values[round]))));

const getPairedRatio = (numerators, denominators) =>
  getPairedMedian([numerators, denominators], (a, b) => a / b);

module.exports = { getMedian, getPairedMedian, getPercentile, getPairedRatio, getSpread };
