"""What any program needs: errors, files, time, words, threads, frames and a cache."""
