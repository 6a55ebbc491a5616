// Makes an arena's calls, and returns it. Every other call keeps its arrays on the GPU.
async ([backend, jobs]) => {
    const arena = await (await fetch("arena")).arrayBuffer();
    for (const [number, job] of jobs.entries()) {
        const view = ({ type, offset, length }) => new globalThis[type](arena, offset, length);
        const keep = number % 2 === 1;
        let message = "";
        try {
            const kernel = await (await import(new URL(`${job.name}.js`, location))).default({ backend });
            const inputs = { ...job.numbers };
            for (const array of job.arrays.filter(({ isInput }) => isInput))
                inputs[array.name] = keep ? await kernel.upload(view(array)) : view(array);
            const outputs = await kernel.run(inputs, { keep });
            for (const array of job.arrays.filter(({ isOutput }) => isOutput))
                view(array).set(keep ? await outputs[array.name].read() : outputs[array.name]);
            kernel.destroy();
        } catch (error) {
            message = error.message;
        }
        new Uint8Array(arena, job.message).set([...new TextEncoder().encode(message).slice(0, 255), 0]);
    }
    const reader = new FileReader();
    reader.readAsDataURL(new Blob([arena]));
    await new Promise((resolve) => (reader.onload = resolve));
    return reader.result.split(",")[1];
}
