/* `_power` in v1/spectrum.py. */
#include "twin.h"

enum { SIZE = SPECTRUM_SIZE };
static const double PI = 3.14159265358979323846;

/* cos and sin of `count` multiples of an angle, each by turning the one before. */
static void multiples_of(double angle, int count, double *cosines, double *sines) {
    double c = cos(angle), s = sin(angle);
    cosines[0] = 1, sines[0] = 0;
    EACH(i, count - 1) {
        cosines[i + 1] = cosines[i] * c - sines[i] * s;
        sines[i + 1] = sines[i] * c + cosines[i] * s;
    }
}

/* In place, by radix 2 (Cooley and Tukey, 1965). */
static void fft(double real[SIZE], double imag[SIZE], const double *cosines, const double *sines) {
    for (int i = 1, reversed = 0; i < SIZE; i++) {
        int bit = SIZE / 2;
        for (; reversed & bit; bit /= 2) reversed ^= bit;
        reversed |= bit;
        if (i >= reversed) continue;
        double re = real[i], im = imag[i];
        real[i] = real[reversed], imag[i] = imag[reversed];
        real[reversed] = re, imag[reversed] = im;
    }
    for (int half = 1; half < SIZE; half *= 2) EACH(k, half) {
        double c = cosines[k * (SIZE / 2 / half)], s = sines[k * (SIZE / 2 / half)];
        for (int even = k; even < SIZE; even += 2 * half) {
            int odd = even + half;
            double re = real[odd] * c + imag[odd] * s, im = imag[odd] * c - real[odd] * s;
            real[odd] = real[even] - re, imag[odd] = imag[even] - im;
            real[even] += re, imag[even] += im;
        }
    }
}

void measure_power(int count, const double imu[6][count], int stride, double power[SPECTRUM_BINS]) {
    int kept = lesser(SIZE, count / stride);
    double rows[4][SIZE] = {{0}}, cosines[SIZE], sines[SIZE];
    multiples_of(PI / kept, kept, cosines, sines);
    EACH(axis, 3) {
        EACH(i, kept) EACH(k, stride) rows[axis][i] += imu[axis][i * stride + k] / stride;
        centre(rows[axis], kept, rows[axis]);
        EACH(i, kept) rows[axis][i] *= square(sines[i]); /* the Hann window */
    }
    /* Two real rows share a transform Z, and the sum of their powers is (|Z[k]|² + |Z[-k]|²) / 2. */
    multiples_of(2 * PI / SIZE, SIZE / 2, cosines, sines);
    fft(rows[0], rows[1], cosines, sines);
    fft(rows[2], rows[3], cosines, sines);
    double scale = 1e6 / SPECTRUM_HANN_MEAN_SQUARE / SIZE / kept;
    EACH(k, SPECTRUM_BINS) {
        power[k] = 0;
        EACH(row, 4) power[k] += scale * (square(rows[row][k]) + square(rows[row][(SIZE - k) % SIZE]));
    }
}
