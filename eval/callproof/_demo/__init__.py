"""What `callproof demo` needs: llama.cpp, a small model and a server that always stops."""
