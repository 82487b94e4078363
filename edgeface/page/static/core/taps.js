// The second tap of a double tap lands on whatever the first has put under the finger. It is dropped.

const DOUBLE_TAP_MS = 400;
const DOUBLE_TAP_PX = 24;

let lastTap = null;

function isSecondTap(tap) {
  if (!lastTap) {
    return false;
  }
  const distancePx = Math.hypot(tap.clientX - lastTap.clientX, tap.clientY - lastTap.clientY);
  return tap.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS && distancePx < DOUBLE_TAP_PX;
}

function dropIfSecond(click) {
  const isByKeyboard = click.detail === 0;
  const isOnField = click.target.closest("label, input, select") !== null; // a label repeats its click on its field
  if (isByKeyboard || isOnField) {
    return;
  }
  if (isSecondTap(click)) {
    click.preventDefault();
    click.stopImmediatePropagation();
  }
  lastTap = click;
}

export function ignoreDoubleTaps() {
  addEventListener("click", dropIfSecond, { capture: true });
}
