// Decodes each file that the page sends, and answers with its pixels or with what went wrong.

const load = async (name) => (await import(`./${name}.js`)).default();
// A browser without relaxed SIMD refuses the whole of the first module. Both give the same bits.
const ready = load("relaxed").catch(() => load("plain"));

/** Grey, grey and alpha, RGB or RGBA, as a canvas wants them. */
function toImageData(samples, width, height, channels) {
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; ++pixel) {
    const first = pixel * channels;
    for (let c = 0; c < 3; ++c) image.data[4 * pixel + c] = samples[first + (channels < 3 ? 0 : c)];
    image.data[4 * pixel + 3] = channels % 2 === 0 ? samples[first + channels - 1] : 255;
  }
  return image;
}

async function decode(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const codec = await ready;
  const room = codec._Room(bytes.length);
  if (room === 0) throw new Error("the file does not fit in memory");
  codec.HEAPU8.set(bytes, room);

  const start = performance.now();
  const failure = codec._Run();
  const milliseconds = performance.now() - start;
  if (failure !== 0) throw new Error(codec.UTF8ToString(failure));

  const [width, height, channels] = [codec._Width(), codec._Height(), codec._Channels()];
  const samples = codec.HEAPU8.subarray(codec._Samples()).subarray(0, width * height * channels);
  const isa = codec.UTF8ToString(codec._Isa());
  return { image: toImageData(samples, width, height, channels), isa, milliseconds };
}

onmessage = async ({ data: { file, turn } }) => {
  const answer = await decode(file).catch((error) => ({ error: error.message }));
  postMessage({ ...answer, name: file.name, turn });
};
