FROM python:3.11-slim

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 GREYCARD_DATA=/data
WORKDIR /source
COPY requirements.txt .
# PyPI's torch would bring gigabytes of CUDA.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu "$(grep ^torch== requirements.txt)" \
 && pip install -r requirements.txt
COPY . .
ARG EXTRAS=s3
RUN pip install ".[$EXTRAS]" \
 && useradd --uid 1000 --create-home greycard \
 && install -d -o greycard -m 700 /data

USER greycard
WORKDIR /home/greycard
EXPOSE 8000
CMD ["greycard", "serve", "--host", "0.0.0.0"]
