"""The methods as their equations read, on dense views, with none of the product's shortcuts."""

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist


def sum_squares(A):
    return (A**2).sum()


def normalize_rows(X):
    X = X + 2.0**-52
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def compute_kernel(A, B, sigma):
    return np.exp(-cdist(A, B, "sqeuclidean") / sigma)


def compute_weights(errors, penalty):
    theta = 1 / len(errors) + (np.mean(errors) - np.array(errors)) / penalty
    theta = np.where(theta < 0, 1e-7, theta)
    return theta / theta.sum()


def find_threshold(F, Y):
    return min(np.linspace(0, F.max(), 51), key=lambda tau: ((tau <= F) != Y).sum())


def solve_mixing(F, Y, b):
    G, R = F.T @ F, F.T @ Y
    S = before = np.zeros(G.shape)
    a = a_before = L = 1
    J = []
    while len(J) < 60 and not (len(J) > 1 and abs(J[-1] - J[-2]) < 1e-5 * J[-1]):
        M, before = S + a * (1 / a_before - 1) * (S - before), S
        while True:
            U, s, Vt = np.linalg.svd(M - (G @ M - R) / L)
            S = U * np.maximum(s - b / L, 0) @ Vt
            if sum_squares(F @ (S - M)) <= L * sum_squares(S - M):
                break
            L *= 2
        a_before, a = a, (np.sqrt(a**4 + 4 * a**2) - a**2) / 2
        J.append(sum_squares(F @ S - Y) / 2 + b * np.linalg.norm(S, "nuc"))
    return np.where(np.eye(len(S)), 1, np.maximum(S, 0))


def run_vlsf(Xs, Y, new, l1, l2, l3, l4, iterations):
    """Return the scores, the threshold and the number of iterations. The views must have unit rows."""
    h, P = len(Xs), normalize_rows(Y.T) @ normalize_rows(Y.T).T
    Lambda, theta, L = np.diag(P.sum(axis=1)) - P, np.full(h, 1 / h), np.linalg.norm(Y.T @ Y, 2)
    W = [np.linalg.solve(X.T @ X + np.eye(X.shape[1]), X.T @ Y) for X in Xs]
    before, t, t_before, J = list(W), 1, 1, [0]

    def compute_omega(u, v):
        return 1 / (abs(theta[u] - theta[v]) + 1 / h)

    def compute_error(v, W):
        return sum_squares(Xs[v] @ W[v] - Y)

    def compute_disagreement(v, W):
        return sum(compute_omega(u, v) * sum_squares(Xs[v] @ W[v] - Xs[u] @ W[u]) for u in range(h))

    def compute_objective(W):
        return (
            sum(
                theta[v] * compute_error(v, W)
                + l2 * compute_disagreement(v, W)
                + l3 * np.vdot(W[v] @ Lambda, W[v])
                for v in range(h)
            )
            / 2
        )

    def compute_gradient(v, M, W, a, b):
        apart = sum(compute_omega(u, v) * (Xs[v] @ M - Xs[u] @ W[u]) for u in range(h) if u != v)
        return Xs[v].T @ (theta[v] * (Xs[v] @ M - Y) + a * apart) + b * M @ Lambda

    while len(J) <= iterations and not (len(J) > 1 and abs(J[-1] - J[-2]) <= 1e-6):
        linear = sum(
            np.vdot(W[v] - before[v], compute_gradient(v, before[v], before, l2, l3)) for v in range(h)
        )
        while compute_objective(W) - compute_objective(before) - linear > L / 2 * sum(
            sum_squares(W[v] - before[v]) for v in range(h)
        ):
            L *= 10
        errors, apart = [], 0
        for v in range(h):
            M, before[v] = W[v] + (t_before - 1) / t * (W[v] - before[v]), W[v]
            M = M - compute_gradient(v, M, W, l1, l2) / L
            W[v] = np.sign(M) * np.maximum(abs(M) - l1 / L, 0)
            errors.append(compute_error(v, W))
            apart += compute_disagreement(v, W)
        theta, t_before, t = compute_weights(errors, l4), t, (1 + np.sqrt(1 + 4 * t**2)) / 2
        A = np.vstack(W)
        smooth = theta @ errors + l2 * apart + l3 * np.vdot(A @ Lambda, A) + l4 * sum_squares(theta)
        J.append(smooth / 2 + l1 * np.count_nonzero(A))
    fitted, scores = (sum(theta[v] * rows[v] @ W[v] for v in range(h)) for rows in (Xs, new))
    return scores, find_threshold(fitted, Y), len(J) - 1


def run_cdmm(Xs, Y, new, alpha, penalty, C, sigma, eta, epsilon):
    Xs, new, n = [normalize_rows(X) for X in Xs], [normalize_rows(X) for X in new], len(Y)
    A = eta * (1 - cdist(Y.T, Y.T, "hamming"))
    for X in Xs:
        M = Y.T @ np.column_stack([X, np.ones(n)])
        M = M[:, M.std(axis=0) > 1e-12]
        A += (1 - eta) * (1 - cdist(M, M, "seuclidean", V=M.var(axis=0, ddof=1))) / len(Xs)
    A[epsilon > A] = 0
    sums = A.sum(axis=1) + 1e-10
    T, H = Y @ (A / np.sqrt(np.outer(sums, sums))), np.eye(n) - 1 / n
    kernels, K, B = [compute_kernel(X, X, sigma) for X in Xs], np.zeros((n, n)), []
    for own in kernels:
        K += sum(H @ other @ H for other in kernels if other is not own)
        B.append(np.linalg.solve(own + alpha * K @ own + np.eye(n) / C, T))
    theta = compute_weights(
        [sum_squares(own @ B_v - T) for own, B_v in zip(kernels, B, strict=True)], penalty
    )
    fitted, scores = (
        sum(theta[v] * compute_kernel(rows[v], Xs[v], sigma) @ B[v] for v in range(len(Xs)))
        for rows in (Xs, new)
    )
    return scores, find_threshold(fitted, Y)


def run_tm3l(Xs, Y, new, Z, Q, hsic, alpha, C, beta, iterations):
    (n, r), h = Z.shape, len(Xs)
    H, theta = np.eye(r) - 1 / r, np.full(h, 1 / h)
    for _ in range(iterations):
        K = np.zeros((r, r))
        for v, X in enumerate(Xs):
            K -= sum(H @ Q[u].T @ Q[u] @ H for u in range(h) if u != v)
            system = theta[v] * Z.T @ Z + n * hsic * K + 1e-8 * np.eye(r)
            Q[v] = theta[v] * X.T @ Z @ np.linalg.pinv(system, r * 2.0**-52)
            Q[v] /= np.linalg.norm(Q[v], 2)
        theta = compute_weights([sum_squares(X - Z @ Q_v.T) for X, Q_v in zip(Xs, Q, strict=True)], alpha)
        E = np.vstack(Q) @ np.linalg.inv(sum(Q_v.T @ Q_v for Q_v in Q) + h * C * np.eye(r))
        Z = np.hstack(Xs) @ E
    B, S = np.linalg.solve(compute_kernel(Z, Z, 1) + np.eye(n), Y), np.eye(Y.shape[1])
    for _ in range(5):
        F = compute_kernel(Z, Z, 1) @ B @ np.linalg.inv(S)
        S = solve_mixing(F, Y, beta)
    return compute_kernel(np.hstack(new) @ E, Z, 1) @ B, find_threshold(F @ S, Y)


def run_imvwl(X, Y, new, V, U, W, alpha, beta, iterations):
    """Return the scores and the number of iterations."""
    S, J = np.eye(Y.shape[1]), []
    while len(J) < iterations and not (len(J) > 1 and abs(J[-1] - J[-2]) <= 1e-5 * J[-1]):
        W = W * (V.T @ Y @ S.T) / (V.T @ V @ W @ S @ S.T + 1e-10)
        S = solve_mixing(V @ W, Y, beta / (2 * alpha))
        E = W @ S
        U = U * (X.T @ V) / (U @ V.T @ V + 1e-10)
        V = V * (X @ U + alpha * Y @ E.T) / (V @ (U.T @ U + alpha * E @ E.T) + 1e-10)
        J.append(sum_squares(X - V @ U.T) + alpha * sum_squares(V @ E - Y) + beta * np.linalg.norm(S, "nuc"))
    return np.array([nnls(U, x)[0] for x in new]) @ E, len(J)


def run_icm2l(Xs, Y, new, V, U, W, alpha, beta, iterations):
    """Return the scores and the number of iterations."""
    X, h, S, J = np.hstack(Xs), len(Xs), np.eye(Y.shape[1]), []
    extended, new_extended = ([np.column_stack([A, np.ones(len(A))]) for A in rows] for rows in (Xs, new))
    R = [np.linalg.solve(A.T @ A + np.eye(A.shape[1]), A.T @ Y) for A in extended]
    N = Y.T @ Y - sum(Y.T @ extended[v] @ R[v] for v in range(h)) / h
    while len(J) < iterations and not (len(J) > 1 and abs(J[-1] - J[-2]) <= 1e-5 * J[-1]):
        plus, minus = np.maximum(Y @ S, 0), np.maximum(-Y @ S, 0)
        W = W * (V.T @ plus) / (V.T @ V @ W + V.T @ minus + 1e-10)
        U = U * (X.T @ V) / (U @ V.T @ V + 1e-10)
        V = V * (X @ U + alpha * plus @ W.T) / (V @ (U.T @ U + alpha * W @ W.T) + alpha * minus @ W.T + 1e-10)
        system = (alpha + beta) * Y.T @ Y + (1 - alpha) * N + 1e-8 * np.eye(len(S))
        S = np.linalg.solve(system, alpha * Y.T @ V @ W + beta * Y.T @ Y)
        T = Y @ S
        own = sum(sum_squares(extended[v] @ R[v] @ S - T) + sum_squares(R[v] @ S) for v in range(h)) / h
        J.append(
            sum_squares(X - V @ U.T)
            + alpha * sum_squares(V @ W - T)
            + (1 - alpha) * own
            + beta * sum_squares(T - Y)
        )
    common = np.array([nnls(U, x)[0] for x in np.hstack(new)]) @ W
    return alpha * common + (1 - alpha) * sum(new_extended[v] @ R[v] @ S for v in range(h)) / h, len(J)


def run_masked_imvwl(X, observed, Y, label_mask, V, U, W, alpha, beta, iterations):
    """Return U and WS. `observed` has the shape of X, which is 0 where it is False."""
    S, T = np.eye(Y.shape[1]), np.where(label_mask, Y, Y.mean(axis=0, where=label_mask))
    for _ in range(iterations):
        W = W * (V.T @ T @ S.T) / (V.T @ V @ W @ S @ S.T + 1e-10)
        S = solve_mixing(V @ W, T, beta / (2 * alpha))
        E = W @ S
        U = U * (X.T @ V) / ((observed * (V @ U.T)).T @ V + 1e-10)
        V = V * (X @ U + alpha * T @ E.T) / (observed * (V @ U.T) @ U + alpha * V @ E @ E.T + 1e-10)
        T = np.where(label_mask, Y, np.minimum(V @ E, 1))
    return U, E
