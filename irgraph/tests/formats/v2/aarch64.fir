firth 2
target aarch64

global @self: ptr, initialiser @self
