// The library ships no types. These cover what flame.ts uses.
declare module "d3-flame-graph" {
  export interface Frame<T> {
    data: T;
    parent: Frame<T> | null;
    children?: Frame<T>[];
  }

  export interface FlameGraph<T> {
    (selection: unknown): void;
    width(pixels: number): this;
    height(pixels: number): this;
    cellHeight(pixels: number): this;
    inverted(rootOnTop: boolean): this;
    transitionDuration(milliseconds: number): this;
    getName(name: (frame: Frame<T>) => string): this;
    setLabelHandler(label: (frame: Frame<T>) => string): this;
    setColorMapper(color: (frame: Frame<T>) => string): this;
    onClick(handler: (frame: Frame<T>) => void): this;
    onHover(handler: (frame: Frame<T>) => void): this;
    zoomTo(frame: Frame<T>): void;
  }

  export default function flamegraph<T>(): FlameGraph<T>;
}
