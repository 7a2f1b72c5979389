// The style sheet's colours, for canvases.

/**
 * Red, green and blue under the present theme.
 * @param {string} name of a CSS variable
 */
function channels(name) {
  const probe = document.body.appendChild(document.createElement('i'));
  probe.style.color = `var(--${name})`;
  const numbers = getComputedStyle(probe).color.split(/[^\d]+/).slice(1, 4).map(Number);
  probe.remove();
  return numbers;
}

/** @param {string} name */
export const colour = name => `rgb(${channels(name).join(',')})`;

/**
 * Paints one pixel a value: blue at -1, neutral at 0 and orange at 1. NaN stays clear.
 * @returns {(canvas: HTMLCanvasElement, width: number, height: number, at: (pixel: number) => number) => Node}
 */
export function divergingPainter() {
  const [negative, neutral, positive] = ['negative', 'wash', 'positive'].map(channels);
  return (canvas, width, height, at) => {
    const image = new ImageData(width, height);
    for (let pixel = 0; pixel < width * height; pixel++) {
      const value = at(pixel), end = value < 0 ? negative : positive, share = Math.min(Math.abs(value), 1);
      for (let i = 0; i < 3; i++) image.data[4 * pixel + i] = neutral[i] + share * (end[i] - neutral[i]);
      image.data[4 * pixel + 3] = Number.isNaN(value) ? 0 : 255;
    }
    Object.assign(canvas, {width, height});
    /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d')).putImageData(image, 0, 0);
    return canvas;
  };
}
