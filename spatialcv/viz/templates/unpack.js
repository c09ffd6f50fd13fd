// The way back from packing.py.

/** The page's data, with everything that was deflated restored. */
async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if ("deflated" in value) return inflate(value);
  for (const key of Object.keys(value)) value[key] = await unpack(value[key]);
  return value;
}

async function inflate({ deflated, bytesEach }) {
  const text = atob(deflated);
  const input = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) input[i] = text.charCodeAt(i);
  const output = new Response(new Blob([input]).stream().pipeThrough(new DecompressionStream("deflate")));
  if (!bytesEach) return output.json();

  const planes = new Uint8Array(await output.arrayBuffer());
  if (bytesEach === 1) return planes;
  const count = planes.length / bytesEach;
  const numbers = new Uint32Array(count);
  for (let byte = 0; byte < bytesEach; byte++) {
    for (let i = 0; i < count; i++) numbers[i] |= planes[byte * count + i] << (8 * byte);
  }
  return numbers;
}

function pointsOf({ x, y, least }) {
  const shifted = (values, by) => new Int32Array(values).map((value) => value + by);
  return { x: shifted(x, least[0]), y: shifted(y, least[1]) };
}

/** For each shape its box, and paths of its areas and of its lines. A point is a very short line.
 * With `listed`, its `paths` hold the vertices too. */
function shapesOf({ count, vertices, sizes, owners, dimensions }, listed = false) {
  const { x, y } = pointsOf(vertices);
  const shapes = Array.from({ length: count }, () => ({ box: [Infinity, Infinity, -Infinity, -Infinity] }));
  let vertex = 0;
  sizes.forEach((size, part) => {
    const shape = shapes[owners[part]];
    const path = (shape[dimensions[part] === 2 ? "areas" : "lines"] ??= new Path2D());
    if (listed) (shape.paths ??= []).push(Array.from({ length: size }, (_, k) => [x[vertex + k], y[vertex + k]]));
    if (size) path.moveTo(x[vertex] + (size === 1), y[vertex]);
    for (const end = vertex + size, { box } = shape; vertex < end; vertex++) {
      path.lineTo(x[vertex], y[vertex]);
      box[0] = Math.min(box[0], x[vertex]);
      box[1] = Math.min(box[1], y[vertex]);
      box[2] = Math.max(box[2], x[vertex]);
      box[3] = Math.max(box[3], y[vertex]);
    }
  });
  return shapes;
}
