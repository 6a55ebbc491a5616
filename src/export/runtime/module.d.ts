export type TypedArray =
    Float32Array | Int32Array | Uint32Array | Int16Array | Uint16Array | Int8Array | Uint8Array;

/** An array that stays on the GPU. Any kernel on the same device can take it. */
export interface GpuArray<T extends TypedArray> {
    readonly length: number;
    /** A copy of its numbers, from `first` up to `last`. */
    read(first?: number, last?: number): Promise<T>;
    destroy(): void;
}

export type Kept = { [Name in keyof Outputs]: GpuArray<Outputs[Name]> };

export interface Kernel {
    readonly backend: "webgpu" | "webgl2";
    /** Its GPUDevice or WebGL2RenderingContext. */
    readonly device: unknown;
    /** Resolves, with the reason, if the GPU is lost. Every call fails from then on. */
    readonly lost: Promise<string>;
    /** An input that the kernel changes is changed in place, and is among the outputs too. */
    run(inputs: Inputs, options?: { keep?: false; out?: Partial<Outputs> }): Promise<Outputs>;
    /** Leaves the outputs on the GPU. */
    run(inputs: Inputs, options: { keep: true; out?: Partial<Kept> }): Promise<Kept>;
    upload<T extends TypedArray>(values: T): Promise<GpuArray<T>>;
    destroy(): void;
}

export interface Options {
    /** "auto" takes WebGPU where there is one, and otherwise WebGL2. */
    backend?: "auto" | "webgpu" | "webgl2";
    /** Another kernel's `device`, or a GPUDevice of your own. */
    device?: unknown;
}

export default function create(options?: Options): Promise<Kernel>;
