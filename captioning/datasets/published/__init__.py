"""COCO and Flickr8k, read from the files that their authors published."""
