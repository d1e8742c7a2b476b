from .encoding import encode_pictures as encode_pictures
