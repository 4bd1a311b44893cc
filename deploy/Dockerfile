# The ready site. Build it from the root of the checkout; compose.yaml does.
FROM python:3.13-slim
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir --no-deps -r requirements.txt
COPY . .
RUN python -m compileall -q . && useradd --system sluice && install -d -o sluice -m 700 /data
USER sluice
ENV SLUICE_HOME=/data HF_HOME=/data/models PYTHONUNBUFFERED=1
CMD ["gunicorn", "--config", "python:project.gunicorn", "--bind", "0.0.0.0:8000"]
