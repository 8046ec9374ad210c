name: captioning
