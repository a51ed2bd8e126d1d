# From the repository's root:
#   docker build -f deploy/containers/Dockerfile --target server -t transom-server .
#   docker build -f deploy/containers/Dockerfile --target agent -t transom-agent .

FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/transom UV_COMPILE_BYTECODE=1 UV_LOCKED=1 UV_NO_CACHE=1
WORKDIR /src
COPY pyproject.toml uv.lock ./

FROM build AS build-server
RUN uv sync --no-dev --extra postgres --no-install-project
COPY . .
RUN uv pip install --python /opt/transom --no-deps .

FROM build AS build-agent
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential libfreenect-dev \
    && rm -rf /var/lib/apt/lists/*
RUN uv sync --only-group agent && uv pip install --python /opt/transom freenect
COPY . .
RUN uv pip install --python /opt/transom --no-deps .

FROM python:3.11-slim-bookworm AS run
RUN useradd --uid 10001 --user-group transom && install -d -o transom -g transom -m 700 /data /cache
ENV PATH=/opt/transom/bin:$PATH TRANSOM_DATA=/data
VOLUME /data

FROM run AS agent
RUN apt-get update \
    && apt-get install -y --no-install-recommends libfreenect0.5 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build-agent /opt/transom /opt/transom
USER 10001
CMD ["transom", "agent", "kinect"]

FROM run AS server
COPY --from=build-server /opt/transom /opt/transom
ENV NUMBA_CACHE_DIR=/cache
USER 10001
EXPOSE 7357 8357 9357
# The metrics, unlike /readyz, are plain HTTP whether or not the API has TLS.
HEALTHCHECK --start-period=5m CMD ["python", "-c", "from urllib.request import urlopen; assert b'transom_gallery_current 1' in urlopen('http://127.0.0.1:9357/metrics').read()"]
# Events on stdout carry names, and `transom forget` cannot reach a container's log.
CMD ["sh", "-c", "exec transom serve >/dev/null"]
