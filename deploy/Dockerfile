# One image for Prefect's server, its worker and Dask. From the root of the repository:
#   docker build -f deploy/Dockerfile -t secondmark .
FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md /build/
COPY src /build/src
RUN pip install --no-cache-dir -c /build/constraints.txt /build \
    && rm -r /build \
    && useradd --create-home --uid 1000 secondmark \
    && install -d -o secondmark -m 700 /data/out /tls
COPY deploy/prefect.yaml /deploy/prefect.yaml

# Prefect and Great Expectations report home unless they are told not to.
ENV DO_NOT_TRACK=1 \
    GX_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false \
    PREFECT_SERVER_REGISTER_BLOCKS_ON_START=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/secondmark/ui \
    NUMBA_CACHE_DIR=/home/secondmark/numba \
    OPENBLAS_NUM_THREADS=1
USER secondmark
WORKDIR /home/secondmark
CMD ["secondmark", "--help"]
