// Unpacking the page's numbers (see page_data.py), and thinning them for drawing.
const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function fromBase64(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

async function unpack(text, Type) {
  const stream = new Response(fromBase64(text)).body.pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const size = Type.BYTES_PER_ELEMENT;
  const count = planes.length / size;
  const bytes = new Uint8Array(planes.length);
  for (let byte = 0; byte < size; byte++) {
    for (let i = 0; i < count; i++) bytes[i * size + byte] = planes[byte * count + i];
  }
  return new Type(bytes.buffer);
}

async function unpackSteps({ steps, unit }) {
  let sum = 0;
  return new Float64Array(await unpack(steps, Int32Array)).map((step) => (sum += step) * unit);
}

// Float16Array is too recent to count on.
const HALF_FLOATS = new Float32Array(65536).map((_, bits) => {
  const exponent = (bits >> 10) & 31;
  const size = exponent ? (1024 + (bits & 1023)) * 2 ** (exponent - 25) : (bits & 1023) * 2 ** -24;
  return exponent === 31 ? NaN : bits >> 15 ? -size : size;
});

/** A trace as [left eye, right eye]. */
async function unpackTrace(text) {
  const bits = await unpack(text, Uint16Array);
  const values = new Float32Array(bits.length);
  for (let i = 0; i < bits.length; i++) values[i] = HALF_FLOATS[bits[i]];
  return [values.subarray(0, values.length / 2), values.subarray(values.length / 2)];
}

/** The last index whose value is at most `target`, or 0. */
function lastUpTo(sorted, target) {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (sorted[middle] <= target) low = middle;
    else high = middle - 1;
  }
  return low;
}

function nearest(sorted, target) {
  const below = lastUpTo(sorted, target);
  return sorted[below + 1] - target < target - sorted[below] ? below + 1 : below;
}

/** The frames of each bucket's least and greatest value, so that no spike is lost however far the plot zooms out. */
function extremes(values, first, last, buckets) {
  const size = Math.ceil((last - first + 1) / buckets);
  const frames = [];
  for (let start = first; start <= last; start += size) {
    let [low, high] = [start, start];
    for (let frame = start, stop = Math.min(start + size - 1, last); frame <= stop; frame++) {
      const value = values[frame];
      if (value !== value) continue;
      if (!(value >= values[low])) low = frame;
      if (!(value <= values[high])) high = frame;
    }
    frames.push(Math.min(low, high));
    if (low !== high) frames.push(Math.max(low, high));
  }
  return frames;
}
