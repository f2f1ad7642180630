# docker build -t dqn . && docker run --gpus all --stop-timeout 120 -v dqn-runs:/work/runs dqn env=Pong
#
# PyTorch's wheel brings its own CUDA libraries, and --gpus brings the driver.
ARG BASE=python:3.14-slim
FROM $BASE

COPY constraints.txt /src/
# The package index of another build of PyTorch, for an older driver or card: see docs/gpu.md.
ARG TORCH_INDEX=
# Such an index need not have our versions of what PyTorch requires, so those come in the next step.
RUN [ -z "$TORCH_INDEX" ] || python -m pip install --no-cache-dir --constraint /src/constraints.txt \
    --no-deps --index-url "$TORCH_INDEX" torch

COPY pyproject.toml README.md /src/
COPY conf /src/conf
COPY dqn /src/dqn
RUN python -m pip install --no-cache-dir --constraint /src/constraints.txt /src

RUN useradd --create-home --uid 1000 trainer && install -d -o trainer /work /work/runs
USER trainer
WORKDIR /work
VOLUME /work/runs
ENV PYTHONUNBUFFERED=1

# With no shell in between, `docker stop` reaches the trainer, which saves.
ENTRYPOINT ["python", "-m", "dqn.train"]
