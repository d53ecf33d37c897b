// The phone's own sensors. A reading is ax, ay, az in m/s², then gx, gy, gz in rad/s if there is a gyro.
//
// `rotationRate` is in °/s, with alpha about x, beta about y and gamma about z. Older texts of the standard
// give another order, which browsers did not follow: https://github.com/w3c/deviceorientation/issues/44
// An event's `interval` is not used, since Chromium gives a constant there.

const PATIENCE_MS = 3000;
const GYRO_WAIT_S = 0.5; // a gyro may wake later than the accelerometer

// A phone that lies face up should read +g on z. WebKit on iOS passes on Core Motion's opposite sign, for
// acceleration alone. An iPad calls itself a Mac. `requestPermission` is no sign of iOS: Chrome has it too.
const IS_IOS =
  /iPhone|iPad|iPod/.test(navigator.userAgent) ||
  (/Macintosh/.test(navigator.userAgent) && navigator.maxTouchPoints > 1);

const REFUSED =
  "Motion was refused. Allow motion sensors in this site's settings, and start again. " +
  "On an iPhone, quit the browser and open it again to be asked anew.";
const SILENT =
  "No motion is coming. This device has no motion sensor, or the browser blocks it for this site. " +
  "Try the simulated arm, or open this page on a phone.";

const scaled = (values, scale) => (values.every(Number.isFinite) ? values.map((value) => value * scale) : null);

/** Call this straight from a click, or iOS refuses without asking. Gives a function that stops the readings. */
export async function startSensor(onReading, onSilence) {
  if (!globalThis.DeviceMotionEvent) throw new Error(SILENT);
  const answer = await DeviceMotionEvent.requestPermission?.().catch(() => "denied");
  if (answer === "denied") throw new Error(REFUSED);

  let hasGyro; // undefined until that is known
  let firstS;
  const silence = setTimeout(onSilence, PATIENCE_MS, SILENT);
  const listener = ({ timeStamp, accelerationIncludingGravity: a, rotationRate: r }) => {
    const timeS = timeStamp / 1000;
    const accel = scaled([a?.x, a?.y, a?.z], IS_IOS ? -1 : 1);
    const gyro = scaled([r?.alpha, r?.beta, r?.gamma], Math.PI / 180);
    if (!accel) return; // all that Chromium sends without a sensor. Within a take, it leaves a gap
    clearTimeout(silence);
    firstS ??= timeS;
    if (gyro || timeS - firstS >= GYRO_WAIT_S) hasGyro ??= Boolean(gyro);
    if (hasGyro === false) onReading(timeS, accel);
    else if (gyro) onReading(timeS, [...accel, ...gyro]);
  };
  addEventListener("devicemotion", listener);
  // A phone that goes to sleep stops its sensors. Where it cannot be kept awake, the take shows the pause.
  const awake = navigator.wakeLock?.request("screen").catch(() => null);
  return () => {
    clearTimeout(silence);
    removeEventListener("devicemotion", listener);
    awake?.then((lock) => lock?.release());
  };
}
