FROM python:3.12-slim

# The built-in model needs libgomp1, and the sandbox libseccomp2.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 libseccomp2 \
        tesseract-ocr tesseract-ocr-ara tesseract-ocr-ell tesseract-ocr-heb tesseract-ocr-hin \
        tesseract-ocr-kor tesseract-ocr-rus tesseract-ocr-ukr \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /source
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps .

RUN useradd --uid 1000 --create-home gptsmith && install -d -o gptsmith -m 700 /data /models
USER 1000
WORKDIR /home/gptsmith
ENV GPTSMITH_DATA=/data GPTSMITH_MODELS=/models PYTHONUNBUFFERED=1
VOLUME ["/data", "/models"]
EXPOSE 8000
ENTRYPOINT ["gptsmith"]
CMD ["serve", "--host", "0.0.0.0"]
