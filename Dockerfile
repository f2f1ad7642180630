# docker build -t dqn . && docker run --gpus all -v dqn-runs:/work/runs dqn env=Pong
#
# PyTorch's wheel brings its own CUDA libraries, and --gpus brings the driver.
FROM python:3.12-slim

COPY pyproject.toml constraints.txt README.md /src/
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
