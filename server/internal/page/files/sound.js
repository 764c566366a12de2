// Records from the microphone, and turns whatever the browser can play into a WAV file.

const rate = 16000;

/**
 * Records until it is told to stop.
 * @param {AbortSignal} stop
 * @returns {Promise<Blob>}
 */
export async function record(stop) {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
    throw new Error(`The microphone cannot be used: ${error.message}`);
  });
  try {
    stop.throwIfAborted();
    const recorder = new MediaRecorder(stream);
    stop.addEventListener("abort", () => recorder.stop());
    recorder.start();
    return await new Promise((resolve) => (recorder.ondataavailable = (event) => resolve(event.data)));
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

/** @param {Blob} file */
export async function toWAV(file) {
  const sound = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new Error("The browser finds no sound in that file.");
  });
  const channels = Array.from({ length: sound.numberOfChannels }, (_, i) => sound.getChannelData(i));
  const samples = new Int16Array(sound.length).map((_, i) => {
    const mean = channels.reduce((sum, channel) => sum + channel[i], 0) / channels.length;
    return 32767 * Math.max(-1, Math.min(1, mean));
  });
  const size = samples.byteLength;
  return new Blob([
    "RIFF", Uint32Array.of(36 + size), "WAVE",
    "fmt ", Uint32Array.of(16), Uint16Array.of(1, 1), Uint32Array.of(rate, 2 * rate), Uint16Array.of(2, 16),
    "data", Uint32Array.of(size), samples,
  ]);
}
