"""Where frames come from: files, recordings and sensors."""
