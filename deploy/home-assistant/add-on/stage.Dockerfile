# assemble.sh puts this after deploy/containers/Dockerfile.
FROM server AS add-on
# It reads the options and /ssl as root, and then becomes the image's own user.
USER 0
COPY run.py /run.py
ENV TRANSOM_DATA=/data/transom NUMBA_CACHE_DIR=/data/cache
ARG BUILD_VERSION BUILD_ARCH
LABEL io.hass.type="app" io.hass.version="${BUILD_VERSION}" io.hass.arch="${BUILD_ARCH}"
CMD ["python", "/run.py"]
