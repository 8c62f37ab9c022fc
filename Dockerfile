# docker build -t tales .
# docker run --rm -v tales-cache:/cache -v tales-logs:/work tales run random --envs twx

# The full image has the compilers that Frotz and the ALFWorld planner need.
FROM python:3.12-bookworm AS build
RUN pip install --no-cache-dir uv
COPY . /src
WORKDIR /src
RUN UV_PROJECT_ENVIRONMENT=/opt/tales uv sync --no-editable --compile-bytecode --python /usr/local/bin/python3

FROM python:3.12-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 tales \
    && install --directory --owner tales /cache /work
COPY --from=build /opt/tales /opt/tales
ENV PATH=/opt/tales/bin:$PATH TALES_CACHE_HOME=/cache
USER tales
WORKDIR /work
VOLUME /cache
ENTRYPOINT ["tales"]
CMD ["--help"]
